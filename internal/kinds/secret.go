package kinds

func judgeSecret(s Subject) Verdict {
	switch {
	case awaitsToken(s):
		return progressing("waiting for the token of ServiceAccount %s", tokenAccount(s))
	case tokenAccount(s) != "":
		return ready("has its token")
	}
	return nothingToWaitFor()
}

func judgeGoneSecret(s Subject) (Verdict, bool) {
	return failed("was deleted before it got a token, as happens when ServiceAccount %s does not exist", tokenAccount(s)), awaitsToken(s)
}

func awaitsToken(s Subject) bool {
	return tokenAccount(s) != "" && fieldsOf(s.Object).text("data", "token") == ""
}

// tokenAccount returns the ServiceAccount whose token the Secret is for, if it is of that type.
func tokenAccount(s Subject) string {
	secret := fieldsOf(s.Object)
	if secret.text("type") != "kubernetes.io/service-account-token" {
		return ""
	}
	return secret.text("metadata", "annotations", "kubernetes.io/service-account.name")
}
