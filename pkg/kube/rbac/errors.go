package rbac

import (
	"errors"
	"fmt"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ErrImpersonationRefused is among the causes of a DeniedError if the server refused to let the caller act as
// another user.
var ErrImpersonationRefused = errors.New("impersonation was refused")

// DeniedError is a failure that granting a right would mend. Its message says which.
type DeniedError struct{ err error }

func (e *DeniedError) Error() string { return e.err.Error() }
func (e *DeniedError) Unwrap() error { return e.err }

// Is implements errors.Is for ErrImpersonationRefused.
func (e *DeniedError) Is(target error) bool {
	return target == ErrImpersonationRefused && ImpersonationRefused(e.err)
}

// Denied is fmt.Errorf for a *DeniedError.
func Denied(format string, args ...any) error { return &DeniedError{fmt.Errorf(format, args...)} }

// AdviseRule adds the rule that would allow a request to the server's refusal of it.
func AdviseRule(err error, resource schema.GroupResource, verbs ...string) error {
	return Denied("%w; grant that account the rule %s", err, Rule(resource, verbs...))
}

// Rule spells the RBAC rule for some verbs on one resource.
func Rule(resource schema.GroupResource, verbs ...string) string {
	return Spell(rbacv1.PolicyRule{APIGroups: []string{resource.Group}, Resources: []string{resource.Resource}, Verbs: verbs})
}

// Spell spells an RBAC rule as it would stand in a Role.
func Spell(rule rbacv1.PolicyRule) string {
	list := func(items []string) string { return `["` + strings.Join(items, `", "`) + `"]` }
	names := ""
	if len(rule.ResourceNames) > 0 {
		names = ", resourceNames: " + list(rule.ResourceNames)
	}
	return fmt.Sprintf("{apiGroups: %s, resources: %s%s, verbs: %s}", list(rule.APIGroups), list(rule.Resources), names, list(rule.Verbs))
}

func manageAdvice(resource schema.GroupResource) string {
	return "grant its ServiceAccount a ClusterRole with the rule " + Rule(resource, "get", "list", "watch", "create", "patch", "delete")
}

// Explain adds the rule to grant to a 403 from RBAC. Other errors, such as a quota's 403, are returned as they are.
func Explain(err error, resource schema.GroupResource) error {
	var status *apierrors.StatusError
	if !errors.As(err, &status) || !apierrors.IsForbidden(err) {
		return err
	}
	switch message := err.Error(); {
	case ImpersonationRefused(err) && status.ErrStatus.Details != nil:
		return Denied("%w; in that namespace, grant the operator's account the rule %s", err, ImpersonationRule(status.ErrStatus.Details.Name))
	case strings.Contains(message, "attempting to grant RBAC permissions not currently held"):
		verb, roles := "escalate", resource
		if strings.HasSuffix(resource.Resource, "bindings") {
			verb, roles.Resource = "bind", "roles"
		}
		rule := strings.Replace(Rule(roles, verb), `["roles"]`, `["roles", "clusterroles"]`, 1)
		return Denied("%w; grant that account those permissions, or the rule %s limited by resourceNames", err, rule)
	case strings.Contains(message, " cannot ") && strings.Contains(message, ` resource "`+resource.Resource+`"`):
		return AdviseRule(err, resource, "get", "list", "watch", "create", "patch", "delete")
	}
	return err
}
