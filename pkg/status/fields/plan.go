// Package fields checks and evaluates the status fields that a Template declares. Evaluate runs users'
// templates, so the manager calls it only in a worker process. The rest at most parses them.
package fields

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// The CRD has the same limits, but does not see included fields.
const (
	maxFields     = 200
	maxConditions = 20
	maxPath       = 253
	maxText       = 4096
)

const (
	defaultInterval = 30 * time.Second
	minInterval     = time.Second
	defaultTimeout  = 5 * time.Second
	maxTimeout      = 30 * time.Second
)

var (
	pathForm  = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)
	checkName = regexp.MustCompile(`^[a-zA-Z][\w-]*$`)
)

// Plan is a Template's declared status, free of every fault but those in its Go templates, which
// SyntaxCheck finds. It is safe for concurrent use.
type Plan struct {
	// Fields has the included entries first.
	Fields   []v2alpha1.StatusField
	External []v2alpha1.ExternalCheck

	reads reads
}

// Compile joins a spec with the fields from its includeFrom, and reports every fault in them.
func Compile(spec *v2alpha1.StatusSpec, included []v2alpha1.StatusField) (*Plan, error) {
	if spec == nil {
		spec = &v2alpha1.StatusSpec{}
	}
	c := compiler{Plan: Plan{Fields: slices.Concat(included, spec.Fields), External: spec.External}}
	if spec.Include != "" {
		c.fault("include", fmt.Errorf("the operator cannot read the file %s; inline it with `template-operator build -f FILE`, "+
			"or put it in a ConfigMap and use includeFrom", spec.Include))
	}
	if len(c.Fields) > maxFields {
		c.fault("fields", fmt.Errorf("there are %d, included ones too, and the limit is %d", len(c.Fields), maxFields))
		return nil, errors.Join(c.errs...)
	}
	for i, field := range included {
		c.field(fmt.Sprintf("included fields[%d] (%s)", i, clip(field.Path)), field)
	}
	for i, field := range spec.Fields {
		c.entry = fmt.Sprintf("fields[%d]", i)
		c.field(fmt.Sprintf("%s (%s)", c.entry, clip(field.Path)), field)
	}
	c.entry = ""
	c.leavesAndParents()
	for i := range spec.External {
		c.external(i)
	}
	if len(c.errs) > 0 {
		return nil, errors.Join(c.errs...)
	}
	return &c.Plan, nil
}

// Reads reports whether a field or check may read the context at or below a path. .spec counts as
// .parameters.
func (p *Plan) Reads(path ...string) bool { return p.reads.overlaps(path...) }

// Mentions is Reads for a path that is named, and not only read as part of the whole context.
func (p *Plan) Mentions(path ...string) bool { return p.reads.mentions(path...) }

// Parameters returns the parameters that a field or check reads by name, in order.
func (p *Plan) Parameters() (names []string) {
	for _, path := range p.reads {
		if len(path) > 1 && path[0] == "parameters" {
			names = append(names, path[1])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// SyntaxCheck returns the input for which Evaluate reports only templates that do not parse.
func (p *Plan) SyntaxCheck() *Input {
	return &Input{Fields: p.Fields, External: p.External, SyntaxOnly: true}
}

type compiler struct {
	Plan
	// entry is the path of the list entry that is being checked, relative to spec.status, or "" for none.
	entry string
	errs  []error
}

func (c *compiler) fault(place string, err error) {
	if err != nil {
		c.errs = append(c.errs, messages.At(c.entry, fmt.Errorf("%s: %w", place, err)))
	}
}

func (c *compiler) field(place string, field v2alpha1.StatusField) {
	if len(field.Path) > maxPath || !pathForm.MatchString(field.Path) {
		c.fault(place, fmt.Errorf("path must be names of letters, digits, _ and - with dots between them, in at most %d characters", maxPath))
	}
	if _, err := typed("", field.Type); err != nil {
		c.fault(place, err)
	} else if !isTemplate(field.Value) {
		_, err = typed(field.Value, field.Type)
		c.fault(place+": value", err)
	}
	c.text(place+": value", field.Value)
	c.conditions(place+": when", field.When)
	c.conditions(place+": or", field.Or)
}

func (c *compiler) text(place, text string) {
	if len([]rune(text)) > maxText {
		c.fault(place, fmt.Errorf("it is longer than the limit of %d characters", maxText))
		return
	}
	c.reads = append(c.reads, templateReads(text)...)
}

func (c *compiler) conditions(place string, conditions []v2alpha1.FieldCondition) {
	if len(conditions) > maxConditions {
		c.fault(place, fmt.Errorf("it has %d conditions, and the limit is %d", len(conditions), maxConditions))
		return
	}
	for i, condition := range conditions {
		place := fmt.Sprintf("%s[%d]", place, i)
		c.text(place+".field", condition.Field)
		if !isTemplate(condition.Field) && len(condition.Field) <= maxText {
			path, err := parsePath(condition.Field)
			c.fault(place+".field", err)
			if err == nil {
				c.reads.add(path.Fields())
			}
		}
		tests := testsOf(condition)
		if len(tests) == 0 {
			c.fault(place, errors.New("it has no operator; add one, such as equals or exists"))
		}
		for _, t := range tests {
			faults := len(c.errs)
			for _, operand := range t.operands {
				c.text(place+"."+t.operator, operand)
			}
			if len(c.errs) == faults {
				c.fault(place+"."+t.operator, t.check())
			}
		}
	}
}

func (c *compiler) leavesAndParents() {
	paths := pathsOf(c.Fields)
	for _, leaf := range paths {
		if i := slices.IndexFunc(paths, func(path string) bool { return strings.HasPrefix(path, leaf+".") }); i >= 0 {
			c.fault("fields", fmt.Errorf("path %s holds a value and is also the parent of %s; rename one", clip(leaf), clip(paths[i])))
		}
	}
}

// pathsOf returns each path once, in the order of its first entry.
func pathsOf(fields []v2alpha1.StatusField) []string {
	var paths []string
	for _, field := range fields {
		if !slices.Contains(paths, field.Path) {
			paths = append(paths, field.Path)
		}
	}
	return paths
}

func (c *compiler) external(i int) {
	check := c.External[i]
	c.entry = fmt.Sprintf("external[%d]", i)
	place := fmt.Sprintf("%s (%s)", c.entry, clip(check.Name))
	if !checkName.MatchString(check.Name) {
		c.fault(place, errors.New("name must be a letter followed by letters, digits, _ and -"))
	}
	if slices.ContainsFunc(c.External[:i], func(other v2alpha1.ExternalCheck) bool { return other.Name == check.Name }) {
		c.fault(place, errors.New("another check has that name; rename one"))
	}
	if url := strings.ToLower(strings.TrimSpace(check.URL)); !isTemplate(url) && !strings.HasPrefix(url, "http://") && !strings.HasPrefix(url, "https://") {
		c.fault(place, errors.New("url must start with http:// or https://"))
	}
	_, err := duration(check.Interval, defaultInterval)
	c.fault(place+": interval", err)
	timeout, err := duration(check.Timeout, defaultTimeout)
	if timeout > maxTimeout {
		err = fmt.Errorf("%s is above the limit of %s", check.Timeout, maxTimeout)
	}
	c.fault(place+": timeout", err)

	start := len(c.reads)
	c.text(place+": url", check.URL)
	c.conditions(place+": when", check.When)
	for _, later := range c.External[i:] {
		if c.reads[start:].mentions("external", later.Name) {
			c.fault(place, fmt.Errorf("it reads external.%s, and a check can read only those listed before it", later.Name))
		}
	}
}

func duration(text string, otherwise time.Duration) (time.Duration, error) {
	if text == "" {
		return otherwise, nil
	}
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("%q is not a positive duration such as 10s or 2m", clip(text))
	}
	return d, nil
}
