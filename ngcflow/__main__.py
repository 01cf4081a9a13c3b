from ngcflow.cli import main

main()
