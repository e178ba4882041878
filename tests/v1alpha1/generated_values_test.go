package v1alpha1

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/tests/framework"
)

// secretFrom renders the Secret "random" from a call, after some more of the template.
func secretFrom(before, call string) string {
	return strings.NewReplacer("{{ randAlphaNum 24 | quote }}", call, "    apiVersion", "    "+before+"\n    apiVersion").Replace(randomSecret)
}

// movedIntoDefine is secretFrom for the same call in another place.
func movedIntoDefine(call string) string {
	return secretFrom(`{{ define "moved" }}`+call+"{{ end }}", `{{ template "moved" }}`)
}

// token gives a value that is never taken back from a live Secret.
const token = "{{ randBytes 24 | quote }}"

func TestARefusedEditForgetsNoPassword(t *testing.T) {
	ns := framework.Parallel(t)
	publish(ns, secretFrom("", token))
	app, random := instantiate(ns, "sync: true"), ns.Object("Secret", "random")
	awaitDeployed(app)
	password := random.Field(".data.key")

	publish(ns, manifests(configMap("Not_A_Name", "x")))
	awaitFailure(app, "ErrorApplyingResources", "Not_A_Name")
	publish(ns, secretFrom("", token))
	awaitDeployed(app)
	random.AssertField(".data.key", password)

	publish(ns, movedIntoDefine(token))
	awaitFailure(app, "GeneratedValueConflict", `key "key" of Secret `+ns.Name+"/random")
	const remembered = `{{ remember "token" (randBytes 24) | quote }}`
	publish(ns, secretFrom("", remembered))
	awaitDeployed(app)
	publish(ns, movedIntoDefine(remembered)+"  manifests: ["+configMap("added", "x")+"]")
	ns.ConfigMap("added").Await(".data.key", "x")
	awaitDeployed(app)
	random.AssertField(".data.key", password)
	assert.Empty(t, app.Events())

	publish(ns, manifests(configMap("added", "x")))
	app.AwaitEvents("Warning/GeneratedValueChanged")
}

func TestAFleetTakesItsPasswordsBackAndTellsOfThoseThatItReplaces(t *testing.T) {
	ns := framework.Parallel(t)
	a := member(ns, "a")
	publish(ns, randomSecret)
	fleet, random := instantiateInCluster(ns, "sync: true"), a.Object("Secret", "random")
	awaitFleet(fleet, 1)
	password := random.Field(".data.key")

	publish(ns, movedIntoDefine("{{ randAlphaNum 24 | quote }}")+"  manifests: ["+configMap("added", "x")+"]")
	a.ConfigMap("added").Await(".data.key", "x")
	ns.Settle()
	random.AssertField(".data.key", password)

	publish(ns, movedIntoDefine("{{ randAlphaNum 32 | quote }}"))
	random.AwaitChange(".data.key", password)
	framework.Eventually(t, func() error {
		notes := ns.Kubectl("get", "events", "--all-namespaces", "--output=jsonpath={.items[*].message}",
			"--field-selector=reason=GeneratedValueChanged,involvedObject.name="+ns.Name)
		if !strings.Contains(notes, "Secret "+a.Name+"/random") {
			return fmt.Errorf("the fleet's Events say %q", notes)
		}
		return nil
	})
}

func TestPasswordsSurviveANewInstanceAndAMoveToV2alpha1(t *testing.T) {
	ns := framework.Parallel(t)
	publish(ns, randomSecret)
	random := ns.Object("Secret", "random")
	var passwords []string
	for range 2 {
		app := instantiate(ns, "sync: true")
		awaitDeployed(app)
		passwords = append(passwords, random.Field(".data.key"))
		app.DeleteWith(metav1.DeletePropagationOrphan)
		app.AwaitGone()
	}
	ns.Deploy(framework.Revert+"adopt: true\n", framework.Manifest("Secret", "name: random", "stringData: {key: {{ randAlphaNum 24 | quote }} }"))
	assert.Equal(t, []string{passwords[0], passwords[0]}, []string{passwords[1], random.Field(".data.key")})
}
