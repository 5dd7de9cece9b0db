from metricdtw._cli import main

main()
