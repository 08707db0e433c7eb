// Package heap sets the pace of the garbage collector in the program that imports it. GOGC overrules it.
// It is a package of its own so that it starts before Kubernetes' libraries, whose tables alone would cause a collection.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// headroom is the least that the heap grows between two collections. A run that changes nothing in some hundred objects needs none.
	headroom = 48 << 20
	// A large run holds all its objects to the end, so it trades some time for a lower peak than Go's default of 100 gives.
	leastPercent = 70
	// The runtime paces a smaller heap as if it had this size.
	smallestHeap = 4 << 20
)

func init() {
	if os.Getenv("GOGC") != "" {
		return
	}
	// The collector stays off for the moment that this takes, on another core.
	debug.SetGCPercent(-1)
	go func() {
		askForHugePages()
		pace(0)
	}()
}

// pace sets when the next collection comes, and is called again after that with the bytes that are still in use.
func pace(live uint64) {
	debug.SetGCPercent(max(leastPercent, int(100*headroom/max(live, smallestHeap))))
	// Nothing refers to this array, so the next collection runs its cleanup.
	runtime.AddCleanup(new([32]byte), func(metric string) {
		samples := []metrics.Sample{{Name: metric}}
		metrics.Read(samples)
		pace(samples[0].Value.Uint64())
	}, "/gc/heap/live:bytes")
}
