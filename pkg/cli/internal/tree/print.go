package tree

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
)

type row struct {
	*Node
	label string
}

// Print draws the tree, with the health of each object in a column.
func (n *Node) Print(screen *terminal.Screen) {
	rows, width := n.rows("", ""), 0
	for _, r := range rows {
		width = max(width, utf8.RuneCountInString(r.label))
	}
	for _, r := range rows {
		colour := terminal.Red
		switch r.health {
		case v2alpha1.ReasonHealthy:
			colour = terminal.Green
		case v2alpha1.ReasonProgressing, unknown:
			colour = terminal.Yellow
		}
		gap := strings.Repeat(" ", max(len(v2alpha1.ReasonProgressing)-len(r.health), 0))
		line := fmt.Sprintf("%-*s  %s%s  %s", width, r.label, screen.Paint(colour, r.health), gap, terminal.OneLine(r.note))
		screen.Linef("%s", strings.TrimRight(line, " "))
	}
}

func (n *Node) rows(branch, indent string) []row {
	rows := []row{{n, branch + terminal.OneLine(n.id.String())}}
	for i, child := range n.children {
		if i == len(n.children)-1 {
			rows = append(rows, child.rows(indent+"└── ", indent+"    ")...)
		} else {
			rows = append(rows, child.rows(indent+"├── ", indent+"│   ")...)
		}
	}
	return rows
}
