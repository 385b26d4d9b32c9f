from firedata.cli import main

main()
