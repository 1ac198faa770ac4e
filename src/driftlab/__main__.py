from driftlab.cli.app import main

main()
