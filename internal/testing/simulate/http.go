package simulate

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// RoundTrip lets a real client read and patch the object, and read its schema, with no network. It serves one request at a time.
func (o *Object) RoundTrip(request *http.Request) (*http.Response, error) {
	response := httptest.NewRecorder()
	response.Header().Set("Content-Type", "application/json")
	answer, err := o.answer(request)
	if err != nil {
		refusal, known := errors.AsType[*apierrors.StatusError](err)
		if !known {
			refusal = apierrors.NewInternalError(err)
		}
		status := refusal.Status()
		status.APIVersion, status.Kind = "v1", "Status"
		response.WriteHeader(int(status.Code))
		answer = status
	}
	err = json.NewEncoder(response).Encode(answer)
	return response.Result(), err
}

func (o *Object) answer(request *http.Request) (any, error) {
	if strings.HasPrefix(request.URL.Path, "/openapi/") {
		return map[string]any{"components": map[string]any{"schemas": map[string]any{o.kind.Kind: o.kind.openAPI}}}, nil
	}
	if request.Method == http.MethodGet {
		return o.live, nil
	}
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	target, query := o, request.URL.Query()
	if query.Has("dryRun") {
		target = o.DryRun()
	}
	if request.Header.Get("Content-Type") == string(types.JSONPatchType) {
		err = target.JSONPatch(query.Get("fieldManager"), json.RawMessage(body))
	} else {
		var config map[string]any
		if err := utiljson.Unmarshal(body, &config); err != nil {
			return nil, err
		}
		err = target.Apply(query.Get("fieldManager"), config, query.Has("force"))
	}
	// A dry run answers with the version that it was made on.
	answer := target.Get()
	answer.SetResourceVersion(o.live.GetResourceVersion())
	return answer, err
}
