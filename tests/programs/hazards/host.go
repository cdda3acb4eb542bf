// Leaks through libfoo from goroutines, which move between threads and get preempted.
package main

// #include "libfoo.h"
import "C"

import (
	"fmt"
	"runtime"
	"sync"
)

func main() {
	var group sync.WaitGroup
	for i := 0; i < 10; i++ {
		group.Add(1)
		go func() {
			defer group.Done()
			for i := 0; i < 10; i++ {
				C.foo_leak()
				C.foo_churn(10000)
				runtime.GC()
			}
		}()
	}
	group.Wait()
	fmt.Println("done")
}
