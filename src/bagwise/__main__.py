from bagwise.cli import main

main()
