from argoview.cli import main

main()
