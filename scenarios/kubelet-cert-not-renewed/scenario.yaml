apiVersion: relapse/v1
kind: Scenario
name: kubelet-cert-not-renewed
summary: kubeadm certs renew leaves the kubelet's expired certificate as it is, and the kubelet no longer starts.
references:
  - https://github.com/kubernetes/kubeadm/issues/2054
fidelity: stand-in
cluster: {kubernetes: v1.33.4}

fault:
  # The same key and subject, signed again with no time left. The kubelet is stopped before it can rotate that.
  - command:
      node: cp-0
      run: |
        cd /var/lib/kubelet/pki
        openssl req -new -key kubelet-client-current.pem -subj "/O=system:nodes/CN=system:node:$CP_0" |
          openssl x509 -req -CA /etc/kubernetes/pki/ca.crt -CAkey /etc/kubernetes/pki/ca.key -days 0 >expired.pem
        openssl pkey -in kubelet-client-current.pem >>expired.pem
        systemctl stop kubelet
        ln -sf expired.pem kubelet-client-current.pem
      confirm: grep -B1 'will expire' <(openssl x509 -in /var/lib/kubelet/pki/kubelet-client-current.pem -noout -enddate -checkend 0)
trigger:
  - id: renew
    command: {node: cp-0, run: kubeadm certs renew all}
  - command: {node: cp-0, run: systemctl restart kubelet}
  - observe: {for: 15s}
signature:
  - step: {id: renew, exitCode: 0, output: Done renewing certificates}
  - log: {node: cp-0, service: kubelet, matches: 'bootstrap client certificate.* is expired'}
  - log: {node: cp-0, service: kubelet, matches: 'unable to load bootstrap kubeconfig: stat /etc/kubernetes/bootstrap-kubelet.conf'}
  - crashLoop: {node: cp-0, service: kubelet}
remedy:
  - command:
      node: cp-0
      run: |
        conf=$(kubeadm kubeconfig user --org system:nodes --client-name "system:node:$CP_0")
        systemctl stop kubelet
        rm /var/lib/kubelet/pki/kubelet-client*
        echo "$conf" >/etc/kubernetes/kubelet.conf
        systemctl start kubelet

diagnosis:
  likely:
    - - &expired part of the existing bootstrap client certificate ... is expired
      - unable to load bootstrap kubeconfig
  possible:
    - *expired
    - unable to load bootstrap kubeconfig
    - 'bootstrap-kubelet.conf: no such file or directory'
    - The currently active client certificate has expired
    - No valid client certificate is found ... responsive
    - Current certificate is expired
    - Unable to authenticate the request ... certificate has expired or is not yet valid
  # A node logs these in the first seconds of its join too.
  faint:
    - Failed while requesting a signed certificate ... system:anonymous
    - Unable to register node ... system:anonymous
    - Unable to register node ... Unauthorized
    - 'x509: certificate has expired or is not yet valid'
  otherCauses:
    - A kubelet.conf that is missing, as on a node that has not joined yet.
    - A kubelet that has a bootstrap kubeconfig, and asks for a new certificate itself.
    - A kubelet-client-current.pem that is missing or empty.
    - A kubelet whose bootstrap token has run out, or whose certificate is another cluster's.
    - An expired certificate of another client, which the apiserver logs in the same words, or a wrong clock.
  confirm: openssl x509 -noout -enddate -in /var/lib/kubelet/pki/kubelet-client-current.pem
  confirmedIf: The date is in the past.
  remedy: Write a new kubelet.conf with kubeadm kubeconfig user, remove /var/lib/kubelet/pki/kubelet-client*, and restart the kubelet.
