package builtin

import (
	"cmp"

	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

func judgeVolume(s verdict.Subject) verdict.Verdict {
	switch phase := cmp.Or(s.Status().Text("phase"), "Pending"); {
	case phase == "Available" || phase == "Bound":
		return verdict.Readyf("the volume is %s", phase)
	case phase == "Pending":
		return verdict.Progressingf("the volume is Pending")
	case !s.Spec().Has("claimRef", "uid"):
		return verdict.Progressingf("the volume is still %s, though its claim is cleared", phase).AsStale()
	case phase == "Failed":
		return verdict.Failedf("the volume is Failed").Because(s.Status().Text("message"))
	}
	return verdict.Heldf("the volume is Released; clear spec.claimRef to make it available")
}
