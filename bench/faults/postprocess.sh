#!/bin/bash
# The last step needs a program that is not installed.
set -e
seq 100 >series.txt
grep -q nan series.txt || echo "the series is finite"
sort -rn series.txt >sorted.txt
render-series sorted.txt # @render
echo "done"
