# Gives each pod a name, even before it is ready, since the nodes become ready together.
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-nodes
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: gamay
    app.kubernetes.io/instance: {{ .Release.Name }}
{{- range $role, $port := dict "controller" 9000 "broker" 8099 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $.Release.Name }}-{{ $role }}
spec:
  selector:
    app.kubernetes.io/name: gamay
    app.kubernetes.io/instance: {{ $.Release.Name }}
    app.kubernetes.io/component: {{ $role }}
  ports:
    - {name: http, port: {{ $port }}}
    {{- if eq $role "broker" }}
    - {name: postgres, port: 5432}
    {{- end }}
{{- end }}
