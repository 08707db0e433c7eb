// Package heap sets the pace of the garbage collector in the program that imports it. GOGC or GOMEMLIMIT overrules it.
// It is a package of its own so that it starts before Kubernetes' libraries, whose tables alone would cause a collection.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
)

// Between two collections the heap grows by headroom, and by percent of what is in use. So a small run hardly collects at all,
// and a large one, which holds all its objects to the end, trades some time for a lower peak than Go's default of 100 gives.
const (
	headroom = 44 << 20
	percent  = 20
)

// ballast makes that headroom, since it counts as in use. Nothing touches it, so it takes no memory.
var ballast []byte

func init() {
	// The ballast would count against a limit.
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	// The collector stays off for the moment that this takes, on another core.
	debug.SetGCPercent(-1)
	go func() {
		ballast = make([]byte, headroom*100/percent)
		askForHugePages(make([]byte, headroom))
		// This frees that second stretch for the heap to use, and is cheap while the heap is small.
		runtime.GC()
		debug.SetGCPercent(percent)
		runtime.KeepAlive(ballast)
	}()
}
