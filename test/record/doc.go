// Package record tests "run --record" and "mpirun --record": the graphs that stock programs give, and what becomes of the file.
package record
