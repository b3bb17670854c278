from rankcast.cli import main

main()
