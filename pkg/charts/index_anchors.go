package charts

const (
	// anchorBytes bounds each of the two generations of anchors.
	anchorBytes = 8 * mebibyte
	// structBytes is charged for a node or a selector, beside its strings.
	structBytes = 256
)

// anchors keeps the nodes that were most recently named or referred to. When the newer generation is full, the
// older one is dropped. Most anchors are on fields that are not needed, so an index may have any number of them.
type anchors struct {
	newer, older map[string]anchor
	newerBytes   int
	dropped      bool
}

type anchor struct {
	// offset is where the name is written. Of two anchors with one name, one inside the other, the later counts.
	offset int
	node   node
}

func (a *anchors) define(name string, defined anchor) {
	if a.newer[name].offset > defined.offset {
		return
	}
	// The text is decoded now, and not once for each alias.
	defined.node.scalar = decodedScalar(defined.node.scalar.text())
	size := len(name) + defined.node.size()
	if a.newer == nil || a.newerBytes+size > anchorBytes {
		a.dropped = a.older != nil
		a.older, a.newer, a.newerBytes = a.newer, map[string]anchor{}, 0
	}
	a.newer[name] = defined
	a.newerBytes += size
}

func (a *anchors) resolve(name string) node {
	if defined, found := a.newer[name]; found {
		return defined.node
	}
	defined, found := a.older[name]
	if !found {
		return node{lost: a.dropped}
	}
	a.define(name, defined)
	return defined.node
}

func (n node) size() int {
	size := structBytes + len(n.scalar.source)
	for _, text := range []*string{n.version, n.digest, n.url} {
		if text != nil {
			size += len(*text)
		}
	}
	for _, versions := range []*versionSelector{n.versions, n.chart, n.entries} {
		if versions != nil {
			size += structBytes + len(versions.best.Version) + len(versions.best.Digest) + len(versions.best.URL)
		}
	}
	return size
}
