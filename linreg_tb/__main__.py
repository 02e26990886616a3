from linreg_tb.cli import main

main()
