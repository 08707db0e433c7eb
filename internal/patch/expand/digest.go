package expand

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/manifest"
)

// Clusters store digests, so nothing in this file may ever give another result for the same patch.

// outcomeSeparator stands between the digest of a patch and that of the fields which it came to.
const outcomeSeparator = "."

// Digest identifies the content of a patch. It is Result.Digest, unless the patch depends on the object.
func Digest(patch *manifest.Patch, apiVersion string) string {
	return hash(apiVersion + string(patch.Type) + fields.JSON(patch.Body))
}

func withOutcome(digest string, outcome any) string {
	return digest + outcomeSeparator + hash(fields.JSON(outcome))
}

// SamePatch reports whether two digests come from the same patch, whatever fields it came to each time.
func SamePatch(a, b string) bool {
	a, _, _ = strings.Cut(a, outcomeSeparator)
	b, _, _ = strings.Cut(b, outcomeSeparator)
	return a == b
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}
