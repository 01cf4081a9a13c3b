#!/bin/bash{{login}}
# {{name}}: {{image}}
# Written by ngcflow for {{target}}. {{usage}}
{{directives}}
set -euo pipefail

{{body}}
