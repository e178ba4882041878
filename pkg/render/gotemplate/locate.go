package gotemplate

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// anyKey also finds the keys of flow maps, JSON and the name=value lines of a config file.
	anyKey    = regexp.MustCompile(`([\w./<>$-]+)(?:["']\s*:|:(?:\s|$)|\s*=)`)
	nameValue = regexp.MustCompile(`(?:^|[\s{,])"?(name|namespace)"?:\s*["']?([^\s,}"']+)`)
	kindValue = regexp.MustCompile(`^[\s{]*"?kind"?:\s*["']?([^\s,}"']+)`)
)

// locate reads from a sketch the object, the path of parent keys and the key at an offset. A sketch
// need not be valid YAML, so it goes by indentation alone.
func locate(text string, offset int) (object, path, key string) {
	start := strings.LastIndex(text[:offset], "\n---") + 1
	document, _, _ := strings.Cut(text[start:], "\n---")
	lines := strings.Split(document, "\n")
	before := text[start:offset]
	row := strings.Count(before, "\n")

	var parents []string
	// The action's first byte is included, so that the user in user:<password> is not taken for a key.
	for _, match := range anyKey.FindAllStringSubmatch(text[start+strings.LastIndex(before, "\n")+1:offset+1], -1) {
		parents = append(parents, match[1])
	}
	// Of the keys on the line, only the outermost and the nearest say where the value is.
	if len(parents) > 2 {
		parents = []string{parents[0], parents[len(parents)-1]}
	}
	parents = append(ancestors(lines, row), parents...)
	if last := len(parents) - 1; last >= 0 {
		parents, key = parents[:last], parents[last]
	}
	// Many list items have a key called value: it takes the item's name to tell them apart.
	if last := len(parents) - 1; last >= 0 && strings.HasPrefix(parents[last], "-") {
		key = parents[last] + "/" + key
	}
	return objectOf(lines), strings.Join(parents, "/"), key
}

// indentation returns -1 for a line that says nothing about structure.
func indentation(line string) int {
	content := strings.TrimLeft(line, " ")
	if strings.TrimSpace(content) == "" || content[0] == '#' {
		return -1
	}
	return len(line) - len(content)
}

func isItem(line string) bool { return strings.HasPrefix(strings.TrimLeft(line, " "), "- ") }

// ancestors returns the keys and list items that enclose a row, outermost first.
func ancestors(lines []string, row int) []string {
	var path []string
	// Depths are doubled so that an item sits between its parent key and its own keys, even when
	// it is not indented.
	depth := 2*len(lines[row]) + 2
	for i := row; i >= 0; i-- {
		indent := indentation(lines[i])
		if indent < 0 {
			continue
		}
		own := 2 * indent
		if isItem(lines[i]) {
			own += 4
		}
		if own < depth && i < row {
			if match := anyKey.FindStringSubmatch(lines[i]); match != nil {
				path = append(path, match[1])
			}
		}
		if isItem(lines[i]) {
			own = 2*indent + 1
			if own < depth {
				path = append(path, "-"+firstName(block(lines, i)))
			}
		}
		depth = min(depth, own)
	}
	slices.Reverse(path)
	return path
}

// block returns a row with the deeper lines that follow it.
func block(lines []string, row int) []string {
	end := row + 1
	for end < len(lines) && (indentation(lines[end]) < 0 || indentation(lines[end]) > indentation(lines[row])) {
		end++
	}
	return lines[row:end]
}

func firstName(lines []string) string {
	for _, line := range lines {
		if match := nameValue.FindStringSubmatch(line); match != nil && match[1] == "name" {
			return match[2]
		}
	}
	return ""
}

// objectOf gives a document's kind, name and namespace as they are written.
func objectOf(lines []string) string {
	kind, metadata := outermost(lines, "kind"), outermost(lines, "metadata")
	var parts []string
	if kind >= 0 {
		if match := kindValue.FindStringSubmatch(lines[kind]); match != nil {
			parts = append(parts, "kind="+match[1])
		}
	}
	if metadata >= 0 {
		fields := block(lines, metadata)
		for _, row := range []int{0, outermost(fields, "name"), outermost(fields, "namespace")} {
			for _, match := range nameValue.FindAllStringSubmatch(fields[max(row, 0)], -1) {
				parts = append(parts, match[1]+"="+match[2])
			}
		}
	}
	slices.Sort(parts)
	return strings.Join(slices.Compact(parts), " ")
}

// outermost returns the least indented row that holds a key, or -1.
func outermost(lines []string, key string) int {
	best := -1
	for i, line := range lines {
		holds := strings.HasPrefix(strings.TrimLeft(line, " "), key+":") || strings.Contains(line, `"`+key+`":`)
		if holds && (best < 0 || indentation(line) < indentation(lines[best])) {
			best = i
		}
	}
	return best
}
