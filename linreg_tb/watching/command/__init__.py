"""What `linreg-tb watch` adds to `linreg_tb.watch`: a process for the script, and help for old code."""
