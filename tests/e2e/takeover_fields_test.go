package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

const (
	twoVariables = "env: [{name: A, value: a}, {name: B, value: b}], livenessProbe: {httpGet: {port: 80}}"
	oneVariable  = "env: [{name: A, value: a}]"
)

func secretOf(keys string) string {
	return framework.Manifest("Secret", "name: web", "data: {"+keys+"}")
}

func TestAfterATakeoverWhatLeavesTheTemplateLeavesTheObject(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ name, spec, command string }{
		{"adopted from kubectl apply", adopt, "apply"},
		{"adopted from a server-side apply", adopt, "apply --server-side"},
		{"handed over from Helm 3", "", "create --field-manager=helm"},
		{"handed over from Helm 4", "", "apply --server-side --field-manager=helm"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			ns := framework.Parallel(t)
			framework.Cluster.KubectlWithInput(t, workload("minReadySeconds: 4", "", twoVariables)+secretOf("a: eA==, b: eA==, theirs: eA=="), tc.command+" -f - -n "+ns.Name)
			web, secret := ns.Object("Deployment", "web"), ns.Object("Secret", "web")
			if tc.spec == "" {
				ns.Kubectl("annotate", "deployment/web", "secret/web", "meta.helm.sh/release-name=web", framework.Prefix+"instance-ref="+ns.Name+"/app")
			}
			app := ns.Deploy(framework.Revert+tc.spec, workload("", "", twoVariables)+secretOf("a: eA==, b: eA=="))
			assert.NotContains(t, secret.Field(".metadata.managedFields[?(@.manager!='template-operator')].fieldsV1"), "f:a\"")

			ns.Publish(framework.Revert+tc.spec, workload("", "", oneVariable)+secretOf("a: eA=="))
			app.Ready()
			web.AssertField(webContainer+"['env', 'livenessProbe']", `[{"name":"A","value":"a"}]`)
			web.AssertField(".spec.minReadySeconds", "4")
			secret.AssertField(".data", `{"a":"eA==","theirs":"eA=="}`)
		})
	}
}

func TestAnEarlierAdoptionIsConvertedByItsNextWrite(t *testing.T) {
	t.Parallel()
	for _, operation := range []string{"Update", "Apply"} {
		t.Run(operation, func(t *testing.T) {
			ns := framework.Parallel(t)
			ns.Apply(secretOf("theirs: eA=="))
			app, secret := ns.Deploy(framework.Revert+adopt, secretOf("a: eA==, b: eA==, c: eA==")), ns.Object("Secret", "web")
			secret.JSONPatch("[{op: add, path: /metadata/managedFields/-, value: {manager: former, operation: " + operation +
				", apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {'f:data': {'f:a': {}, 'f:b': {}, 'f:c': {}, 'f:theirs': {}}}}}]")
			sent := ns.RecordRequests()
			app.Touch()
			ns.Settle()
			assert.Empty(t, sent().To("secrets").Lines(), "a conversion is no reason to write")

			ns.Diff(framework.Revert+adopt, secretOf("a: eA==, c: eA=="), "").Exits(1, "data.b")
			ns.Publish(framework.Revert+adopt, secretOf("a: eA==, c: eA=="))
			app.Ready()
			secret.AssertField(".data", `{"a":"eA==","c":"eA==","theirs":"eA=="}`)
			secret.AssertField(".metadata.managedFields[?(@.manager=='former')].fieldsV1", `{"f:data":{"f:theirs":{}}}`)
		})
	}
}

func TestAFieldThatAnotherWriterAppliesTooOutlastsTheRender(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, secretOf("a: eA==, b: eA=="))
	ns.Apply(secretOf("b: eA=="))

	for _, keys := range []string{"a: eQ==, b: eA==", "a: eQ=="} {
		ns.Publish(framework.Revert, secretOf(keys))
		app.Ready()
	}
	ns.Object("Secret", "web").AssertField(".data", `{"a":"eQ==","b":"eA=="}`)
}

func TestAnIgnoredFieldIsNotTakenFromTheFormerManager(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(secretOf("a: eA==, theirs: eA=="))
	app := ns.Deploy(adopt+"sync: {mode: revert, ignoreFields: [data.theirs]}", secretOf("a: eA=="))

	ns.Publish(adopt+framework.Revert, secretOf("a: eQ=="))
	app.Ready()
	ns.Object("Secret", "web").AssertField(".data", `{"a":"eQ==","theirs":"eA=="}`)
}
