// Package regexpcost prices a user's regular expression before the manager compiles or runs it.
package regexpcost

import (
	"regexp"
	"regexp/syntax"
)

// These find the parts of a regular expression that are short, and slow to parse.
var (
	unicodeClass = regexp.MustCompile(`\\[pP]`)
	ignoresCase  = regexp.MustCompile(`\(\?[a-zA-Z]*i`)
	wideRange    = regexp.MustCompile(`-(\\x\{|[^[:ascii:]])`)
)

// Of returns the cost of parsing a pattern, and the most steps that it takes for each byte of a text. It does not parse
// one whose cost is above limit.
func Of(pattern string, limit uint64) (parsing, size uint64) {
	parsing = uint64(len(pattern)) + Tables(pattern)
	if parsing > limit {
		return parsing, 0
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return parsing, 0
	}
	return parsing, instructions(parsed)
}

// Tables prices the tables of characters that parsing a pattern builds. To ignore case, it visits all of a range.
func Tables(pattern string) uint64 {
	cost := 100 * len(unicodeClass.FindAllStringIndex(pattern, -1))
	if ignoresCase.MatchString(pattern) {
		cost += 10_000 * len(wideRange.FindAllStringIndex(pattern, -1))
	}
	return uint64(cost)
}

// instructions returns about how large a pattern is once its counts, as in a{500}, are written out.
func instructions(pattern *syntax.Regexp) uint64 {
	size := uint64(1)
	if pattern.Op == syntax.OpLiteral {
		size = uint64(len(pattern.Rune))
	}
	for _, part := range pattern.Sub {
		size += instructions(part)
	}
	return size * uint64(max(pattern.Min, pattern.Max, 1))
}
