from station.soak.floor import main

main()
