package builtin

import (
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

func judgeSecret(s verdict.Subject) verdict.Verdict {
	switch {
	case awaitsToken(s):
		return verdict.Progressingf("waiting for the token of ServiceAccount %s", tokenAccount(s))
	case tokenAccount(s) != "":
		return verdict.Readyf("has its token")
	}
	return verdict.NothingToWaitFor()
}

func judgeGoneSecret(s verdict.Subject) (verdict.Verdict, bool) {
	return verdict.Failedf("was deleted before it got a token, as happens when ServiceAccount %s does not exist", tokenAccount(s)), awaitsToken(s)
}

func awaitsToken(s verdict.Subject) bool {
	return tokenAccount(s) != "" && view.Of(s.Object).Text("data", "token") == ""
}

// tokenAccount returns the ServiceAccount whose token the Secret is for, if it is of that type.
func tokenAccount(s verdict.Subject) string {
	secret := view.Of(s.Object)
	if secret.Text("type") != "kubernetes.io/service-account-token" {
		return ""
	}
	return secret.Text("metadata", "annotations", "kubernetes.io/service-account.name")
}
