---
# Shared by all scenarios. `python -m lab run` starts the one kind cluster, so that it ends however Molecule does.
prerun: false
ansible:
  cfg:
    defaults:
      internal_poll_interval: 0.01
  executor:
    backend: ansible-playbook
    args:
      ansible_playbook:
        - --inventory=${LAB_INVENTORY}
        - --extra-vars=@${LAB_VARIABLES}
        - --diff
  playbooks:
    converge: ../shared/converge.yml
    verify: ../shared/verify.yml
    side_effect: ../shared/side_effect.yml
scenario:
  test_sequence:
    - side_effect ../shared/break.yml
    - check
    - verify ../shared/untouched.yml
    - converge
    - verify
    - idempotence
    - verify ../shared/untouched.yml
    - side_effect
