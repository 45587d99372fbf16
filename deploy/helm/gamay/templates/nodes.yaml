{{- $security := .Values.security }}
{{- if not (or $security.secret $security.allowUnauthenticated) }}
{{- fail "set security.secret, or security.allowUnauthenticated if the network is closed" }}
{{- end }}
{{- $ports := dict "controller" 9000 "broker" 8099 "server" 8098 "minion" 9514 }}
{{- $scheme := $security.tlsSecret | empty | ternary "HTTP" "HTTPS" }}
{{- range $role, $node := .Values.roles }}
{{- $labels := dict "app.kubernetes.io/name" "gamay" "app.kubernetes.io/instance" $.Release.Name "app.kubernetes.io/component" $role }}
---
# A node is named after its address, so each role needs the stable names of a StatefulSet.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $.Release.Name }}-{{ $role }}
spec:
  serviceName: {{ $.Release.Name }}-nodes
  replicas: {{ $node.replicas }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{ toJson $labels }}
  template:
    metadata:
      labels: {{ toJson $labels }}
    spec:
      serviceAccountName: {{ $.Values.serviceAccountName }}
      terminationGracePeriodSeconds: 45
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{ toJson $labels }}
      containers:
        - name: gamay
          image: {{ $.Values.image | quote }}
          args:
            - {{ $role }}
            - --zk={{ required "set zookeeper" $.Values.zookeeper }}
            - --cluster={{ $.Release.Name }}
            - --host=0.0.0.0
            - --advertise-host=$(POD_NAME).{{ $.Release.Name }}-nodes.{{ $.Release.Namespace }}.svc
            - --data-dir=/var/lib/gamay
            - --log-format=json
            {{- if eq $role "controller" }}
            - --deep-store={{ required "set deepStore" $.Values.deepStore }}
            {{- else if eq $role "broker" }}
            - --pg-port=5432
            {{- end }}
            {{- if $security.secret }}
            - --users=/etc/gamay/security/users.yaml
            - --cluster-secret-file=/etc/gamay/security/cluster-secret
            {{- else }}
            - --allow-unauthenticated
            {{- end }}
            {{- if $security.zookeeperLogin }}
            - --zk-auth-file=/etc/gamay/security/zookeeper-login
            {{- end }}
            {{- if $security.tlsSecret }}
            - --tls-cert=/etc/gamay/tls/tls.crt
            - --tls-key=/etc/gamay/tls/tls.key
            - --tls-ca=/etc/gamay/tls/ca.crt
            {{- end }}
            {{- range $node.flags }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          {{- with $.Values.environmentSecret }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          ports:
            - {name: http, containerPort: {{ get $ports $role }}}
          # A server or minion listens only once the first controller has started.
          startupProbe:
            httpGet: {path: /health/liveness, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /health/liveness, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /health/readiness, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 5
          # So that the Service has dropped the pod before it turns queries away.
          lifecycle:
            preStop: {exec: {command: [sleep, "5"]}}
          resources: {{ toJson $node.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/gamay}
            - {name: scratch, mountPath: /tmp}
            {{- if $security.secret }}
            - {name: security, mountPath: /etc/gamay/security, readOnly: true}
            {{- end }}
            {{- if $security.tlsSecret }}
            - {name: tls, mountPath: /etc/gamay/tls, readOnly: true}
            {{- end }}
      volumes:
        - {name: scratch, emptyDir: {}}
        {{- if not $node.storage }}
        - {name: data, emptyDir: {}}
        {{- end }}
        {{- with $security.secret }}
        - {name: security, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- with $security.tlsSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
  {{- with $node.storage }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ . }}}}
  {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $.Release.Name }}-{{ $role }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{ toJson $labels }}
{{- end }}
