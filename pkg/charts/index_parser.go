package charts

import "encoding/base64"

// maxDepth bounds the stack. An index needs six levels.
const maxDepth = 100

// indexParser follows the structure of YAML by the rules of Helm's parser. Unlike that, it gets past text that is
// not YAML, by its indentation, so that one broken entry does not hide the others.
//
// A parameter called parent is the column of the enclosing list or mapping, or -1 at the top.
type indexParser struct {
	input
	query
	anchors anchors
	depth   int
	// faults counts the places that were not YAML.
	faults int
}

// document reads the first document, as Helm does.
func (p *indexParser) document() node {
	for p.skipToToken(); p.column == 0 && p.peek(0) == '%'; p.skipToToken() {
		p.skipToLineEnd()
	}
	if p.atMarker('-') {
		for range len("---") {
			p.next()
		}
	}
	return p.block(-1, false)
}

func (p *indexParser) enter() {
	if p.depth++; p.depth > maxDepth {
		p.fail(problemf("index.yaml is nested more than %d levels deep; rebuild it with `helm repo index`", maxDepth))
	}
}

func (p *indexParser) leave() { p.depth-- }

// block reads a value outside brackets and braces, and stops at the token after it.
func (p *indexParser) block(parent int, inMapping bool) node {
	p.enter()
	defer p.leave()
	p.skipToToken()
	column := p.indent()
	// A mapping's list, and any block scalar, may start in the parent's own column.
	mayAlign := inMapping && p.at('-') || p.peek(0) == '|' || p.peek(0) == '>'
	switch {
	case column < parent, column == parent && !mayAlign:
		return textNode("")
	case p.at('-'):
		return p.blockList(column)
	case p.at('?'):
		return p.blockMapping(column, p.blockKey(column))
	}
	properties, found := p.properties(false)
	if found && p.firstOnLine {
		return p.apply(properties, p.block(parent, inMapping))
	}
	value := p.apply(properties, p.leaf(parent))
	if !p.firstOnLine && p.at(':') {
		return p.blockMapping(column, value)
	}
	return value
}

func (p *indexParser) blockList(column int) node {
	list := node{kind: listKind}
	for first, more := true, true; more; first = false {
		faults := p.faults
		p.next()
		item := p.block(column, false)
		more = p.nextMember(column) && p.at('-')
		if p.faults == faults {
			p.add(&list, item, first)
		}
	}
	return list
}

// blockMapping reads a mapping whose first key has been read.
func (p *indexParser) blockMapping(column int, key node) node {
	mapping := node{kind: mappingKind}
	for {
		value := textNode("")
		if p.at(':') && (!p.firstOnLine || p.column == column) {
			p.next()
			value = p.block(column, true)
		}
		p.set(&mapping, key, value)
		if !p.nextMember(column) {
			return mapping
		}
		key = p.blockKey(column)
	}
}

func (p *indexParser) blockKey(column int) node {
	if p.at('?') {
		p.next()
		return p.block(column, true)
	}
	properties, _ := p.properties(false)
	key := p.apply(properties, p.leaf(column))
	if !p.at(':') {
		p.faults++
	}
	return key
}

// nextMember reports whether the collection in column may go on. It skips any text that is out of place.
func (p *indexParser) nextMember(column int) bool {
	for p.indent() > column {
		p.faults++
		p.skipDeeper(column)
		p.skipToToken()
	}
	return p.indent() == column
}

// leaf reads a value that is not a list or a mapping in block style, and stops at the token after it.
func (p *indexParser) leaf(parent int) node {
	defer p.skipToToken()
	switch p.peek(0) {
	case '|', '>':
		return p.blockScalar(parent)
	case '*', '[', '{', '"', '\'':
	default:
		return p.plain(parent, false)
	}
	start := p.position
	value, closed := p.flow()
	if closed && (p.firstOnLine || p.at(':') || p.peek(0) == endOfInput || parent < 0) {
		return value
	}
	// A quote or a bracket that was left open has swallowed the lines after it.
	p.faults++
	p.rewind(start)
	p.skipDeeper(parent)
	return node{}
}

// flow reads a value in flow style, and stops at the token after it.
func (p *indexParser) flow() (value node, closed bool) {
	p.enter()
	defer p.leave()
	p.skipToToken()
	properties, _ := p.properties(true)
	switch p.peek(0) {
	case '*':
		value, closed = p.anchors.resolve(p.anchorName()), true
	case '"', '\'':
		value, closed = p.quoted()
	case '[':
		value, closed = p.flowCollection(listKind, ']')
	case '{':
		value, closed = p.flowCollection(mappingKind, '}')
	default:
		value, closed = p.plain(-1, true), true
	}
	p.skipToToken()
	return p.apply(properties, value), closed
}

func (p *indexParser) flowCollection(of kind, closing int) (collection node, closed bool) {
	collection.kind = of
	for first := true; first || p.peek(0) == ','; first = false {
		p.next()
		p.skipToToken()
		if p.peek(0) == closing {
			break
		}
		if !p.flowMember(&collection, first) {
			return node{}, false
		}
	}
	closed = p.peek(0) == closing
	p.next()
	return collection, closed
}

func (p *indexParser) flowMember(collection *node, first bool) (closed bool) {
	isPair := p.peek(0) == '?'
	if isPair {
		p.next()
	}
	item, closed := p.flow()
	value := textNode("")
	if closed && p.peek(0) == ':' {
		p.next()
		isPair = true
		value, closed = p.flow()
	}
	switch {
	case collection.kind == mappingKind:
		p.set(collection, item, value)
	case isPair: // In a list, a pair is a mapping of its own.
		mapping := node{kind: mappingKind}
		p.set(&mapping, item, value)
		p.add(collection, mapping, first)
	default:
		p.add(collection, item, first)
	}
	return closed
}

// properties are the anchor and the tag before a value.
type properties struct {
	offset      int
	anchor, tag string
}

// properties stops at the end of a line in block style, where those that follow may belong to a mapping's first key.
func (p *indexParser) properties(inFlow bool) (read properties, found bool) {
	read.offset = p.offset
	for inFlow || !found || !p.firstOnLine {
		switch p.peek(0) {
		case '&':
			read.anchor = p.anchorName()
		case '!':
			read.tag = p.tag()
		default:
			return read, found
		}
		found = true
		p.skipToToken()
	}
	return read, found
}

func (p *indexParser) apply(properties properties, value node) node {
	// No other tag changes the text of a scalar.
	if properties.tag == "!!binary" {
		text, err := base64.StdEncoding.DecodeString(value.textAs(scalarKind))
		if err == nil {
			value = textNode(string(text))
		}
	}
	if properties.anchor != "" {
		p.anchors.define(properties.anchor, anchor{properties.offset, value})
	}
	return value
}
