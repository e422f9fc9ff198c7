package main

import "os"

var sink int

func inner(n int) {
	sink = n // in inner
}

func middle(n int) {
	inner(n * 3) // calls inner
}

//go:noinline
func outer(n int) {
	middle(n + 1) // calls middle
}

func main() { outer(len(os.Args)) }
