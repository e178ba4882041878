package diff

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/render"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
)

func TestWhoseFaultAFailureIsFollowsFromItsTypeAndNotItsWords(t *testing.T) {
	secrets := schema.GroupResource{Resource: "secrets"}
	impersonation := rbac.Explain(apierrors.NewForbidden(secrets, "deployer", errors.New(`User "me" cannot impersonate resource "serviceaccounts"`)), secrets)
	forbidden := rbac.AdviseRule(apierrors.NewForbidden(secrets, "login", errors.New("no")), secrets, "get")
	for _, c := range []struct {
		why        string
		failure    error
		asOperator bool
		want       bool
	}{
		{"the command may not impersonate an account", errors.Join(forbidden, impersonation), true, true},
		{"the operator lacks a right", forbidden, true, false},
		{"the user lacks a right", forbidden, false, true},
		{"the user may not make a chart's lookup", render.Transient(forbidden), false, true},
		{"a template fails with our words", errors.New("the operator may not; grant that account, which is in strict mode, cannot impersonate"), false, false},
	} {
		err := (&Differ{AsOperator: c.asOperator}).ownFault(&v2spec.Failure{Err: c.failure}, "message")
		assert.Equal(t, c.want, err != nil, c.why)
	}
}
