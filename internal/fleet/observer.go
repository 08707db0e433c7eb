package fleet

import (
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// Observer follows a run as it goes. Its methods may be called concurrently.
type Observer interface {
	Warn(Warning)
	// BatchBegan comes before the first write of each batch, and before each stage of a rollback.
	BatchBegan(Batch)
	// WaitBegan and WaitEnded enclose each wait: for missing targets, for readiness, and after a rollback.
	WaitBegan([]Awaited)
	// Progress gives each awaited object's first verdict, and every change of its state or message.
	Progress(index int, verdict verdict.Verdict)
	// Joined adds an object that has come to match a selector, and returns its index. Left says that one no longer matches.
	Joined(Awaited) int
	Left(index int)
	WaitEnded()
	// RollingBack gives the results so far, with their errors and diagnoses, before they are taken back.
	RollingBack([]*Result)
}

// Warning is something that the user should know, and that does not stop the run.
type Warning struct {
	// At, Ref and Context are zero where they do not apply.
	Context string
	At      problem.Position
	Ref     object.Ref
	Text    string
}

// Awaited is one object of a wait.
type Awaited struct {
	object.Ref
	Context string
	// Action is what the run has just done to the object, or empty.
	Action Action
	// Again is set for an object that has passed a wait already, and so is worth showing only if it no longer passes.
	Again bool
}

// Batch says whose turn it is. Its numbers count from 1.
type Batch struct {
	// Stage, Stages and Contexts are zero without --contexts.
	Stage, Stages int
	Contexts      []string
	// Number is the batch's place among the Count of its stage. Both are zero in a rollback, which takes a whole stage at once.
	Number, Count int
	Objects       int
}
