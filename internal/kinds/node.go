package kinds

// judgeNode lets a patch through on a dead node, which is just the kind that gets cordoned or tainted.
func judgeNode(s Subject) Verdict {
	c := s.status().condition("Ready")
	unready := joinText(": ", "the node is not ready", c.cause())
	switch {
	case c.isTrue():
		return ready("the node is ready")
	case s.Applying:
		return nothingToWaitFor().withNote("%s", unready)
	}
	return progressing("%s", unready)
}
