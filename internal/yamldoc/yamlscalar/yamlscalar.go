// Package yamlscalar is being replaced by yamldoc.Boolean and yamldoc.ParseYAML.
package yamlscalar

import "kpatch.io/kpatch/internal/yamldoc"

// Boolean is yamldoc.Boolean.
func Boolean(text string) (truth, ok bool) { return yamldoc.Boolean(text) }
