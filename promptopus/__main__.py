from promptopus.cli import main

main()
