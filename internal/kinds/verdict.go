// Package kinds holds what is particular to a kind of object. Nothing in it uses the network or the clock.
package kinds

// State is how far an object has come.
type State string

// The five states. Their spelling is part of the JSON output.
const (
	Ready       State = "ready"
	Held        State = "held"
	Unverified  State = "unverified"
	Progressing State = "progressing"
	Failed      State = "failed"
)
