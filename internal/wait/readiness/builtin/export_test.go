package builtin

// PodProblems lets the tests outside the package, which need the whole of readiness, reach it.
var PodProblems = podProblems
