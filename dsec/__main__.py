from dsec.cli.main import main

main()
