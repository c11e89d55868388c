from promptweld.cli import main

main()
