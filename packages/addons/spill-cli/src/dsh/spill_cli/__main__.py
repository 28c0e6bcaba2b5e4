from dsh.spill_cli import main

main()
