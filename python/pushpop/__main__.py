from pushpop._command import main

main()
