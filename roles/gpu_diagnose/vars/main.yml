---
_gpu_diagnose_hosts: "{{ ansible_play_hosts if gpu_diagnose_read_hosts | bool else [] }}"
_gpu_diagnose_files: "{{ {'json': gpu_diagnose_json_path, 'html': gpu_diagnose_html_path} | dict2items | selectattr('value') }}"
