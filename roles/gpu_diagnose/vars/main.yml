---
_gpu_diagnose_has_hosts: "{{ gpu_diagnose_read_hosts | bool and not _gpu_no_inventory | default(false) }}"
_gpu_diagnose_hosts: "{{ ansible_play_hosts if _gpu_diagnose_has_hosts else [] }}"
# As they were typed: Ansible makes them absolute.
_gpu_diagnose_inventories: "{{ ansible_inventory_sources | map('regex_replace', '^' ~ '.' | realpath | regex_escape ~ '/', '') }}"
_gpu_diagnose_files: "{{ {'json': gpu_diagnose_json_path, 'html': gpu_diagnose_html_path} | dict2items | selectattr('value') }}"
