package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

const (
	// The first collection comes at this percentage of 4 MiB, which a run of some hundred objects hardly reaches.
	firstGCPercent = 800
	// A run that does reach it holds all its objects to the end, so it trades some time for a lower peak than Go's default gives.
	laterGCPercent = 70
)

// tuneCollector spares small runs the garbage collector, and keeps large ones small. GOGC overrules it.
func tuneCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	debug.SetGCPercent(firstGCPercent)
	// Nothing refers to this array, so the first collection runs its cleanup.
	runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, laterGCPercent)
}
