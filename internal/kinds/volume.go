package kinds

import "cmp"

func judgeVolume(s Subject) Verdict {
	switch phase := cmp.Or(s.status().text("phase"), "Pending"); {
	case phase == "Available" || phase == "Bound":
		return ready("the volume is %s", phase)
	case phase == "Pending":
		return progressing("the volume is Pending")
	case !s.spec().has("claimRef", "uid"):
		return progressing("the volume is still %s, though its claim is cleared", phase).asStale()
	case phase == "Failed":
		return failed("%s", joinText(": ", "the volume is Failed", s.status().text("message")))
	}
	return held("the volume is Released; clear spec.claimRef to make it available")
}
