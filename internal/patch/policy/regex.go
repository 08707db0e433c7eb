package policy

import (
	"errors"

	"kpatch.io/kpatch/internal/patch"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/textedit"
)

func (c *compiler) regex(p place, key string, d *patch.Directive, r textedit.Replacer) {
	once, _ := r.Replace("x")
	if twice, _ := r.Replace(once); twice != once || !expand.IsIdempotent(c.Input.Input, c.result) {
		c.refuse(d, "$regex is not stable on its own result, and a policy sees that on every write")
		return
	}
	if sample, _ := p.key(key).sample.Value.(string); len(linesOf(sample)) > 1 {
		c.replaceInContext(p, key, d)
		return
	}
	sub, err := newSubstitution(r)
	if p.name == "binaryData" {
		err = errors.New("a policy cannot decode binaryData")
	}
	if err != nil {
		c.refuse(d, "%v", err)
		return
	}
	// Each instance that has the field gets a list with the result, which is empty where that is unclear.
	const resultKey = "result"
	results := c.define("replaced", p.all.filter("x", func(x expr) expr { return x.get(valueKey).has(key) }).mapped("x", func(x expr) expr {
		return members{pathKey: x.get(pathKey), resultKey: sub.resultsFor(x.get(valueKey).get(key))}.expr()
	}))
	resultOf := func(x expr) expr {
		return results.filter("r", func(r expr) expr { return r.get(pathKey).is(x.get(pathKey)) }).at(0).get(resultKey).at(0)
	}
	s := fieldSlot(p, key)
	s.needsWrite = func(x expr) expr { return and(x.get(valueKey).has(key), resultOf(x).isNot(x.get(valueKey).get(key))) }
	s.write = func(x expr) expr { return add(pathTo(x, key), resultOf(x)) }
	c.slots = append(c.slots, s)
	name := p.key(key).name
	c.require(results.exists("r", func(r expr) expr { return r.get(resultKey).isEmpty() }), "$regex matches "+name+" more than once, or in several ways")
	c.require(results.exists("r", func(r expr) expr {
		return r.get(resultKey).exists("once", func(once expr) expr { return sub.resultsFor(once).isNot(r.get(resultKey)) })
	}), "$regex is not stable on its own result for "+name)
}
