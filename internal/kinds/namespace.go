package kinds

func judgeNamespace(s Subject) Verdict {
	if v, terminating := judgeGoneNamespace(s); terminating {
		return v
	}
	return ready("the namespace is active")
}

func judgeGoneNamespace(s Subject) (Verdict, bool) {
	parts := []string{"the namespace is being deleted"}
	for _, c := range s.status().conditions() {
		if c.isTrue() {
			parts = append(parts, c.Message)
		}
	}
	return failed("%s", joinText("; ", append(parts, finalizersOf(s))...)), s.status().text("phase") == "Terminating"
}
