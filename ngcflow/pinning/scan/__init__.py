"""From the text of one file to its references. Nothing here touches the disk or the network."""
