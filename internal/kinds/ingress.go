package kinds

func judgeIngress(s Subject) Verdict {
	v := judgeAddress(s, "waiting for an address")
	if v.State == Progressing {
		return v.withNote("some ingress controllers never publish an address; use --for or --wait=false with those")
	}
	return v
}
