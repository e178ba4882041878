package health

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"weak"

	"k8s.io/utils/ptr"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// Rules are a Template's compiled health rules. They are safe for concurrent use, and nil stands for none.
type Rules struct {
	once  sync.Once
	rules []*rule
}

type rule struct {
	v2alpha1.HealthRule
	// The last two are nil if the rule leaves them out.
	healthy, degraded, message *expression
	// err says why the rule is invalid. It still matches its objects, so that none of them looks healthy.
	err error
}

// compiled holds each set of rules by its digest, for as long as anybody uses it.
var compiled = struct {
	sync.Mutex
	byDigest map[string]weak.Pointer[Rules]
}{byDigest: map[string]weak.Pointer[Rules]{}}

// Digest identifies a set of rules. It is empty for none.
func Digest(specs []v2alpha1.HealthRule) string {
	if len(specs) == 0 {
		return ""
	}
	sum := sha256.Sum256(object.Encode(specs))
	return hex.EncodeToString(sum[:16])
}

// Compile returns the rules of spec.health, also if some are invalid. Equal rules give the same pointer, and are
// compiled once while anybody holds it.
func Compile(specs []v2alpha1.HealthRule) *Rules {
	if len(specs) == 0 {
		return nil
	}
	r := sharedRules(Digest(specs))
	r.once.Do(func() {
		for i := range specs {
			r.rules = append(r.rules, compileRule(specs, i))
		}
	})
	return r
}

func sharedRules(digest string) *Rules {
	compiled.Lock()
	defer compiled.Unlock()
	if known := compiled.byDigest[digest].Value(); known != nil {
		return known
	}
	r := &Rules{}
	compiled.byDigest[digest] = weak.Make(r)
	runtime.AddCleanup(r, func(digest string) {
		compiled.Lock()
		defer compiled.Unlock()
		if compiled.byDigest[digest].Value() == nil {
			delete(compiled.byDigest, digest)
		}
	}, digest)
	return r
}

func compileRule(specs []v2alpha1.HealthRule, index int) *rule {
	r, path := &rule{HealthRule: *specs[index].DeepCopy()}, fmt.Sprintf("spec.health[%d]", index)
	var errs []error
	if group := ptr.Deref(r.Group, ""); group == "v1" || strings.Contains(group, "/") {
		errs = append(errs, messages.Fieldf(path+".group", `%q is an apiVersion; leave out the version, and write "" for the core group`, group))
		r.Group = nil
	}
	for i, earlier := range specs[:index] {
		if earlier.Kind == r.Kind && earlier.Name == r.Name && ptr.Equal(earlier.Group, specs[index].Group) {
			errs = append(errs, messages.Fieldf(path, "it is for the same objects as spec.health[%d]; remove one, or give it a name", i))
			break
		}
	}
	secret := r.Kind == object.Secret.Kind && ptr.Deref(r.Group, "") == ""
	compile := func(field, source string, condition bool) *expression {
		e, err := compileExpression(source, condition, secret)
		if err != nil {
			errs = append(errs, messages.Fieldf(path+"."+field, "%w", err))
		}
		return e
	}
	r.healthy = compile("healthy", r.Healthy, true)
	if r.Degraded != "" {
		r.degraded = compile("degraded", r.Degraded, true)
	}
	if r.Message != "" {
		r.message = compile("message", r.Message, false)
	}
	r.err = errors.Join(errs...)
	return r
}

// Err reports the invalid rules. Each error carries the path of its field.
func (r *Rules) Err() error {
	if r == nil {
		return nil
	}
	errs := make([]error, len(r.rules))
	for i, rule := range r.rules {
		errs[i] = rule.err
	}
	return errors.Join(errs...)
}

// Of returns one object's health, by its rule or else by the built-in verdict for its kind. The reason is one of the
// Healthy condition, and the message, which is not masked, is empty for a healthy object.
func (r *Rules) Of(live *object.Live) (reason, message string) {
	return r.ForInstance(nil)(live)
}

// ForInstance returns an Of for one evaluation of one instance's objects, which share the cost limit of an instance.
// The function is not safe for concurrent use.
func (r *Rules) ForInstance(isPublished IsPublished) func(*object.Live) (reason, message string) {
	var spent uint64
	return func(live *object.Live) (reason, message string) {
		rule := r.ruleFor(live.ID)
		v, decided := assessMetadata(live, rule, spent)
		if !decided {
			v = assessBody(live, rule, isPublished)
		}
		spent += v.cost
		return reasons[v.state], v.message
	}
}

// ruleFor returns the rule that names an object most closely, or nil.
func (r *Rules) ruleFor(id object.ID) (closest *rule) {
	if r == nil {
		return nil
	}
	for _, rule := range r.rules {
		matches := rule.Kind == id.Kind && ptr.Deref(rule.Group, id.Group) == id.Group && cmp.Or(rule.Name, id.Name) == id.Name
		if matches && (closest == nil || rule.rank() > closest.rank()) {
			closest = rule
		}
	}
	return closest
}

func (r *rule) rank() (rank int) {
	if r.Name != "" {
		rank += 2
	}
	if r.Group != nil {
		rank++
	}
	return rank
}
